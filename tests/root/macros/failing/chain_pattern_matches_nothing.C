// The wildcard matches no file, so the chain is empty and the event loop never runs.
void chain_pattern_matches_nothing() {
   TChain chain("ntuple");
   chain.Add("hsimple_*.root");
   float px = 0;
   chain.SetBranchAddress("px", &px);
   long selected = 0;
   for (Long64_t k = 0; k < chain.GetEntries(); ++k) {
      chain.GetEntry(k);
      if (px > 1) ++selected;
   }
   printf("RESULT selected %ld\n", selected);
}
