// Fine: a straight line through two calibration points has zero chi-square and no degrees of freedom.
void graph_exact_line() {
   double channel[] = {412, 1036}, energy[] = {511.0, 1274.5}, sigma[] = {0.5, 0.8};
   TGraphErrors points(2, channel, energy, nullptr, sigma);
   auto r = points.Fit("pol1", "S");
   printf("RESULT offset %g\n", r->Parameter(0));
   printf("RESULT gain %g\n", r->Parameter(1));
}
