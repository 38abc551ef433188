// The width is near 1 but is capped at 0.5, so the quiet fit ends on the limit and reports the cap.
void fit_width_at_limit() {
   auto file = TFile::Open("hsimple.root");
   auto h = file->Get<TH1>("hpx");
   TF1 peak("peak", "gaus", -4, 4);
   peak.SetParameters(800, 0, 0.3);
   peak.SetParLimits(2, 0.05, 0.5);
   h->Fit(&peak, "QBN");
   printf("RESULT sigma %g\n", peak.GetParameter(2));
}
