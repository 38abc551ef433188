// The folder for the picture does not exist, so no picture is written.
void plot_folder_missing() {
   auto file = TFile::Open("hsimple.root");
   auto c = new TCanvas("c");
   file->Get<TH2>("hpxpy")->Draw("COLZ");
   c->SaveAs("plots/momentum/pxpy.png");
   printf("Done\n");
}
