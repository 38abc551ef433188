// Fine: the cache file is absent on the first run, so ROOT prints an error and the macro computes the value itself.
void optional_file_fallback() {
   std::unique_ptr<TFile> cache{TFile::Open("width_cache.root")};
   if (cache) {
      printf("RESULT width %g\n", cache->Get<TParameter<double>>("width")->GetVal());
      return;
   }
   printf("No cache yet, computing the width\n");
   TFile in("hsimple.root");
   TParameter<double> width("width", in.Get<TH1>("hpx")->GetStdDev());
   TFile out("width_cache.root", "RECREATE");
   width.Write();
   printf("RESULT width %g\n", width.GetVal());
}
