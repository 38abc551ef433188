// Fine: ROOT warns about reused histogram and canvas names, and both plots are right.
void harmless_warnings() {
   auto file = TFile::Open("hsimple.root");
   auto tree = file->Get<TTree>("ntuple");
   for (const char *name : {"px", "py"}) {
      auto c = new TCanvas("c", name);
      auto h = new TH1D("h", name, 40, -4, 4);
      tree->Draw(Form("%s>>h", name));
      c->SaveAs(Form("%s.png", name));
      printf("RESULT rms_%s %g\n", name, h->GetStdDev());
   }
}
