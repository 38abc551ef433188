// The lazy snapshot is booked but never triggered, so the event loop does not run and no skim is written.
#pragma cling optimize(0)
void rdf_lazy_snapshot() {
   ROOT::RDataFrame df("ntuple", "hsimple.root");
   ROOT::RDF::RSnapshotOptions options;
   options.fLazy = true;
   auto skim = df.Snapshot("skim", "skim.root", {"px", "py"}, options);
   printf("Skim finished\n");
}
