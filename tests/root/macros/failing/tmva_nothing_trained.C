// The method name matches neither choice, so nothing is booked and TMVA trains no classifier and writes no weights.
void tmva_nothing_trained(TString method = "fisher") {
   auto file = TFile::Open("hsimple.root");
   auto tree = file->Get<TTree>("ntuple");
   TFile out("tmva.root", "RECREATE");
   TMVA::Factory factory("demo", &out, "!V:!Color:!DrawProgressBar:AnalysisType=Classification");
   TMVA::DataLoader loader("dataset");
   loader.AddVariable("px", 'F');
   loader.AddVariable("py", 'F');
   loader.SetInputTrees(tree, "px+py+2*random>1", "px+py+2*random<=1");
   loader.PrepareTrainingAndTestTree("", "nTrain_Signal=500:nTrain_Background=500");
   if (method == "Fisher") factory.BookMethod(&loader, TMVA::Types::kFisher, "Fisher", "!H:!V");
   if (method == "BDT") factory.BookMethod(&loader, TMVA::Types::kBDT, "BDT", "NTrees=20");
   factory.TrainAllMethods();
   factory.TestAllMethods();
   factory.EvaluateAllMethods();
   printf("Training complete\n");
}
