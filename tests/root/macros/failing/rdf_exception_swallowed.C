// A float column is read as double; the exception is caught and dropped, and the default value is reported.
#pragma cling optimize(0)
void rdf_exception_swallowed() {
   ROOT::RDataFrame df("ntuple", "hsimple.root");
   double total = 0;
   try {
      df.Foreach([&](double pz) { total += pz; }, {"pz"});
   } catch (const std::exception &) {
   }
   printf("RESULT total_pz %g\n", total);
}
