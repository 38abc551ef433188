// The sideband holds no events, so the scale factor is infinite and the saved histogram is not finite.
void infinite_scale_factor() {
   auto file = TFile::Open("hsimple.root");
   auto tree = file->Get<TTree>("ntuple");
   TH1D h("h", "background estimate", 40, -8, 8);
   tree->Project("h", "px");
   double sideband = h.Integral(h.FindBin(6.0), h.FindBin(7.9));
   h.Scale(120.0 / sideband);
   TFile out("background.root", "RECREATE");
   h.Write();
   out.Close();
   printf("Background template written\n");
}
