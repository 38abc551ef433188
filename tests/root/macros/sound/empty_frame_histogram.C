// Fine: the empty histogram only supplies the axes for the graph drawn over it.
void empty_frame_histogram() {
   auto c = new TCanvas("c");
   auto frame = new TH2F("frame", ";Voltage [V];Efficiency", 10, 900, 1500, 10, 0, 1.1);
   frame->SetStats(false);
   frame->Draw();
   double voltage[] = {1000, 1100, 1200, 1300, 1400};
   double efficiency[] = {0.12, 0.55, 0.91, 0.98, 0.99};
   auto graph = new TGraph(5, voltage, efficiency);
   graph->SetMarkerStyle(20);
   graph->Draw("PL");
   c->SaveAs("plateau.png");
}
