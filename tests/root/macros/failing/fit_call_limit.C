// The fit runs out of function calls far from the minimum, and its parameters are reported anyway.
void fit_call_limit() {
   auto file = TFile::Open("hsimple.root");
   auto h = file->Get<TH1>("hpx");
   ROOT::Math::MinimizerOptions::SetDefaultMaxFunctionCalls(15);
   TF1 model("model", "[0]*exp(-0.5*((x-[1])/[2])^2)+[3]", -4, 4);
   model.SetParameters(50, 1.5, 3, 10);
   h->Fit(&model, "N");
   printf("RESULT width %g\n", model.GetParameter(2));
}
