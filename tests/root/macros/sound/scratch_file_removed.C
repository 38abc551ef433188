// Fine: a scratch ROOT file is written, read back and deleted on purpose, so no output file remains.
void scratch_file_removed() {
   {
      TFile in("hsimple.root");
      auto tree = in.Get<TTree>("ntuple");
      TFile scratch("scratch.root", "RECREATE");
      tree->CopyTree("pz>4")->Write();
   }
   {
      TFile scratch("scratch.root");
      printf("RESULT skimmed %lld\n", scratch.Get<TTree>("ntuple")->GetEntries());
   }
   gSystem->Unlink("scratch.root");
}
