// Fine: the fit converges; RooFit's range warning and its talk of errors are routine.
void roofit_verbose_fit() {
   RooRealVar x("x", "x", -10, 10);
   RooRealVar mean("mean", "mean", 1, -10, 10);
   RooRealVar sigma("sigma", "sigma", 2, 0, 10);
   RooGaussian model("model", "model", x, mean, sigma);
   std::unique_ptr<RooDataSet> data{model.generate(x, 2000)};
   std::unique_ptr<RooFitResult> r{model.fitTo(*data, RooFit::Save(), RooFit::Minos(true))};
   r->Print();
   auto c = new TCanvas("c");
   auto frame = x.frame();
   data->plotOn(frame);
   model.plotOn(frame);
   frame->Draw();
   c->SaveAs("gauss.png");
   printf("RESULT mean %g\nRESULT cov_quality %d\n", mean.getVal(), r->covQual());
}
