// Fine: three events per pad on a log scale and one unused pad make a mostly white picture that is correct.
void sparse_log_plot() {
   auto c = new TCanvas("c", "candidates", 800, 800);
   c->Divide(2, 2);
   double masses[3][3] = {{124.1, 125.6, 126.2}, {123.4, 125.1, 125.3}, {122.8, 124.9, 127.5}};
   const char *channels[] = {"4e", "4mu", "2e2mu"};
   for (int k = 0; k < 3; ++k) {
      auto h = new TH1D(Form("h_%s", channels[k]), Form("%s;m [GeV];Events", channels[k]), 100, 80, 180);
      for (double m : masses[k]) h->Fill(m);
      c->cd(k + 1)->SetLogy();
      h->Draw();
   }
   c->SaveAs("candidates.png");
}
