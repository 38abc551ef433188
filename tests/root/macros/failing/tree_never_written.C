// The tree is filled but never written, so the output file closes with nothing in it.
void tree_never_written() {
   TFile out("events.root", "RECREATE");
   auto tree = new TTree("events", "generated events");
   double energy = 0;
   tree->Branch("energy", &energy);
   TRandom3 rng(3);
   for (int k = 0; k < 1000; ++k) {
      energy = rng.Exp(20);
      tree->Fill();
   }
   printf("RESULT events %lld\n", tree->GetEntries());
   out.Close();
}
