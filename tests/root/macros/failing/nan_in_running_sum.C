// Some events have a negative mass squared, and their square root turns the average into NaN.
void nan_in_running_sum() {
   auto file = TFile::Open("hsimple.root");
   TTreeReader reader("ntuple", file);
   TTreeReaderValue<float> px(reader, "px"), py(reader, "py"), energy(reader, "pz");
   double sum = 0;
   long n = 0;
   while (reader.Next()) {
      sum += sqrt(*energy * *energy - *px * *px - *py * *py);
      ++n;
   }
   std::cout << "Average mass over " << n << " events: " << sum / n << " GeV" << std::endl;
}
