// The upper limit lies outside the search interval, so the root finder fails and its answer is printed anyway.
void root_not_bracketed() {
   ROOT::Math::Functor1D tail([](double mu) { return ROOT::Math::poisson_cdf(12, mu) - 0.05; });
   ROOT::Math::RootFinder finder(ROOT::Math::RootFinder::kBRENT);
   finder.SetFunction(tail, 0.1, 10);
   finder.Solve();
   printf("RESULT upper_limit %g\n", finder.Root());
}
