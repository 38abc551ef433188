// The two histograms have different numbers of bins, so Divide is refused and the "efficiency" is a raw count.
void divide_unequal_bins() {
   auto file = TFile::Open("hsimple.root");
   auto tree = file->Get<TTree>("ntuple");
   TH1D all("all", "all", 40, -4, 4), pass("pass", "pass", 20, -4, 4);
   tree->Project("all", "px");
   tree->Project("pass", "px", "random<0.8");
   pass.Divide(&all);
   printf("RESULT efficiency %g\n", pass.GetBinContent(pass.FindBin(0.1)));
}
