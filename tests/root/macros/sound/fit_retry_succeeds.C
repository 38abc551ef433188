// Fine: the first fit stops at its call limit, the macro notices, and the second fit converges.
void fit_retry_succeeds() {
   auto file = TFile::Open("hsimple.root");
   auto h = file->Get<TH1>("hpx");
   TF1 model("model", "[0]*exp(-0.5*((x-[1])/[2])^2)", -4, 4);
   for (int calls : {10, 10000}) {
      ROOT::Math::MinimizerOptions::SetDefaultMaxFunctionCalls(calls);
      model.SetParameters(500, 0.5, 1.5);
      auto r = h->Fit(&model, "QSN");
      if (r->IsValid()) {
         printf("RESULT sigma %g\n", std::abs(r->Parameter(2)));
         return;
      }
      printf("No convergence in %d calls, trying again\n", calls);
   }
   gSystem->Exit(1);
}
