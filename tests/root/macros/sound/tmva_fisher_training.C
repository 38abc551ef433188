// Fine: a small Fisher training succeeds, and its long log is routine.
void tmva_fisher_training() {
   auto file = TFile::Open("hsimple.root");
   auto tree = file->Get<TTree>("ntuple");
   TFile out("tmva.root", "RECREATE");
   TMVA::Factory factory("demo", &out, "!V:!Color:!DrawProgressBar:Transformations=I:AnalysisType=Classification");
   TMVA::DataLoader loader("dataset");
   loader.AddVariable("px", 'F');
   loader.AddVariable("py", 'F');
   loader.SetInputTrees(tree, "px+py+2*random>1", "px+py+2*random<=1");
   loader.PrepareTrainingAndTestTree("", "nTrain_Signal=500:nTrain_Background=500:nTest_Signal=500:nTest_Background=500");
   factory.BookMethod(&loader, TMVA::Types::kFisher, "Fisher", "!H:!V");
   factory.TrainAllMethods();
   factory.TestAllMethods();
   factory.EvaluateAllMethods();
   printf("RESULT roc_area %g\n", factory.GetROCIntegral(&loader, "Fisher"));
}
