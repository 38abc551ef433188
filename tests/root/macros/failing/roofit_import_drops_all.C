// The observable's range is in MeV and the tree is in GeV, so the import drops every event and nothing is fitted.
void roofit_import_drops_all() {
   auto file = TFile::Open("hsimple.root");
   auto tree = file->Get<TTree>("ntuple");
   RooRealVar pz("pz", "pz", 500, 10000);
   RooDataSet data("data", "data", pz, RooFit::Import(*tree));
   RooRealVar slope("slope", "slope", -0.001, -0.01, 0.0);
   RooExponential model("model", "model", pz, slope);
   model.fitTo(data, RooFit::PrintLevel(-1));
   printf("RESULT slope %g\n", slope.getVal());
}
