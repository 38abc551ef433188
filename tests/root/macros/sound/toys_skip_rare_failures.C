// Fine: a few of the 300 low-count toys cannot be fitted; they are counted and left out of the average.
void toys_skip_rare_failures() {
   TRandom3 rng(11);
   TH1D toy("toy", "toy", 10, 0, 1);
   TF1 flat("flat", "[0]", 0, 1);
   int good = 0, skipped = 0;
   double sum = 0;
   for (int t = 0; t < 300; ++t) {
      toy.Reset();
      for (int n = rng.Poisson(4.5); n > 0; --n) toy.Fill(rng.Rndm());
      flat.SetParameter(0, std::max(0.1, toy.Integral() / 10));
      int status = toy.Fit(&flat, "QLN");
      if (status != 0) { ++skipped; continue; }
      ++good;
      sum += 10 * flat.GetParameter(0);
   }
   printf("RESULT good_toys %d\nRESULT skipped_toys %d\n", good, skipped);
   printf("RESULT mean_yield_of_good_toys %g\n", sum / good);
}
