// Fine: "error", "failed" and "nan" appear only as ordinary words in a healthy report.
void error_words_in_report() {
   auto file = TFile::Open("hsimple.root");
   auto tree = file->Get<TTree>("ntuple");
   auto h = file->Get<TH1>("hpx");
   printf("Error on the mean: %g\n", h->GetMeanError());
   printf("Error in the width: %g\n", h->GetStdDevError());
   printf("Events that failed the cut: %lld\n", tree->GetEntries("pz<1"));
   printf("Events with NaN momentum: %lld\n", tree->GetEntries("TMath::IsNaN(px)"));
   printf("info: dominant resonance window is 25 nanoseconds\n");
   printf("RESULT mean_error %g\n", h->GetMeanError());
}
