// Fine: a closure test subtracts two equal histograms, so the saved difference is zero in every bin.
void closure_difference_zero() {
   auto file = TFile::Open("hsimple.root");
   auto tree = file->Get<TTree>("ntuple");
   TH1D all("all", "all", 40, -4, 4), low("low", "low", 40, -4, 4), high("high", "high", 40, -4, 4);
   tree->Project("all", "px");
   tree->Project("low", "px", "pz<2");
   tree->Project("high", "px", "pz>=2");
   printf("RESULT events %g\n", all.Integral());
   all.Add(&low, -1);
   all.Add(&high, -1);
   TFile out("closure.root", "RECREATE");
   all.Write("difference");
   printf("RESULT largest_difference %g\n", std::max(all.GetMaximum(), -all.GetMinimum()));
}
