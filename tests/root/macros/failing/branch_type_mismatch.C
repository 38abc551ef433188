// A float branch is bound to a double, so ROOT refuses the address and every entry reads as zero.
void branch_type_mismatch() {
   auto file = TFile::Open("hsimple.root");
   auto tree = file->Get<TTree>("ntuple");
   double pz = 0, sum = 0;
   tree->SetBranchAddress("pz", &pz);
   for (Long64_t k = 0; k < tree->GetEntries(); ++k) {
      tree->GetEntry(k);
      sum += pz;
   }
   printf("RESULT mean_pz %g\n", sum / tree->GetEntries());
}
