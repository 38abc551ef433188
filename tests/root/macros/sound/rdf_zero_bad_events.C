// Fine: a data-quality filter is meant to select nothing, and the zero count is the answer.
#pragma cling optimize(0)
void rdf_zero_bad_events() {
   ROOT::RDataFrame df("ntuple", "hsimple.root");
   auto bad = df.Filter([](float pz) { return !std::isfinite(pz) || pz < 0; }, {"pz"}).Count();
   printf("RESULT invalid %llu\n", *bad);
}
