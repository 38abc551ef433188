// The sample holds 5000 events but the yield may not pass 1000, so the silent RooFit fit ends on that limit.
void roofit_yield_at_limit() {
   RooMsgService::instance().setGlobalKillBelow(RooFit::WARNING);
   RooRealVar mass("mass", "mass", 5.0, 5.6);
   RooRealVar mean("mean", "mean", 5.28, 5.2, 5.4);
   RooRealVar width("width", "width", 0.03, 0.005, 0.1);
   RooGaussian peak("peak", "peak", mass, mean, width);
   std::unique_ptr<RooDataSet> data{peak.generate(mass, 5000)};
   RooRealVar yield("yield", "yield", 500, 0, 1000);
   RooExtendPdf model("model", "model", peak, yield);
   model.fitTo(*data, RooFit::PrintLevel(-1));
   printf("RESULT yield %g\n", yield.getVal());
}
