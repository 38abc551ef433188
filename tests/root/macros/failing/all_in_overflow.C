// Values in MeV fill an axis booked in GeV, so every entry is in the overflow and the plot shows nothing.
void all_in_overflow() {
   TRandom3 rng(7);
   auto h = new TH1D("mass", "Dimuon mass;m [GeV];Events", 60, 60, 120);
   for (int k = 0; k < 10000; ++k) h->Fill(rng.Gaus(91188, 2500));
   auto c = new TCanvas("c");
   h->Draw();
   c->SaveAs("mass.png");
   printf("RESULT entries %g\n", h->GetEntries());
}
