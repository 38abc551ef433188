// The frame covers other x values than the graph has, so the saved plot shows axes and no data.
void points_outside_frame() {
   double energy[] = {900, 2760, 7000, 8000, 13000};
   double xsec[] = {52.5, 62.8, 72.9, 74.7, 79.5};
   auto graph = new TGraph(5, energy, xsec);
   graph->SetMarkerStyle(20);
   auto c = new TCanvas("c");
   c->DrawFrame(0, 40, 14, 90, ";#sqrt{s} [TeV];#sigma [mb]");
   graph->Draw("P");
   c->SaveAs("xsec.png");
}
