// Fine: the mean is fixed on purpose, so its error is zero and its two limits coincide.
void fit_fixed_parameter() {
   auto file = TFile::Open("hsimple.root");
   auto h = file->Get<TH1>("hpx");
   TF1 peak("peak", "gaus", -4, 4);
   peak.SetParameters(800, 0, 1.2);
   peak.FixParameter(1, 0);
   peak.SetParLimits(2, 0.1, 1000);
   auto r = h->Fit(&peak, "BSNE");
   printf("RESULT sigma %g\n", r->Parameter(2));
   printf("RESULT mean_error %g\n", r->ParError(1));
}
