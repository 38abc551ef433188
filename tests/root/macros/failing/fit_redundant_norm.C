// Two parameters enter only as a product, so the covariance is forced positive and the quoted error means nothing.
void fit_redundant_norm() {
   auto file = TFile::Open("hsimple.root");
   auto h = file->Get<TH1>("hpx");
   TF1 model("model", "[lumi]*[xsec]*TMath::Gaus(x,[mean],[sigma])", -4, 4);
   model.SetParameter("lumi", 20);
   model.SetParameter("xsec", 30);
   model.SetParameter("mean", 0.1);
   model.SetParameter("sigma", 1.2);
   h->Fit(&model, "QSNE");
   printf("RESULT xsec %g\n", model.GetParameter("xsec"));
   printf("RESULT xsec_error %g\n", model.GetParError("xsec"));
}
