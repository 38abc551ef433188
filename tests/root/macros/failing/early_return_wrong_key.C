// The histogram is asked for under the wrong name, so the guard returns before any of the analysis runs.
void early_return_wrong_key() {
   auto file = TFile::Open("hsimple.root");
   auto h = file->Get<TH1>("h_px");
   if (!h) {
      std::cout << "h_px is not in the file, skipping" << std::endl;
      return;
   }
   h->Fit("gaus", "Q");
   gPad->SaveAs("px_fit.png");
   printf("RESULT sigma %g\n", h->GetFunction("gaus")->GetParameter(2));
}
