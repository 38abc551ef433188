// A comma-separated table is read with the default blank-separated format, so the graph gets no points.
void csv_read_as_columns() {
   std::ofstream table("gain.csv");
   table << "voltage,gain\n1000,1.2\n1100,2.5\n1200,5.1\n1300,10.4\n";
   table.close();
   TGraph gain("gain.csv");
   printf("RESULT gain_at_1150 %g\n", gain.Eval(1150));
}
