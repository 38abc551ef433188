// The peak starts far from the points, so the graph fit has no gradient and hands back its starting values.
void graph_fit_unseeded_peak() {
   TGraphErrors scan;
   for (int k = 0; k < 13; ++k) {
      double energy = 88 + 0.5 * k;
      scan.SetPoint(k, energy, 30 * TMath::Gaus(energy, 91.2, 1.3));
      scan.SetPointError(k, 0, 0.5);
   }
   TF1 shape("shape", "[0]*exp(-0.5*((x-[1])/[2])^2)", 88, 94);
   shape.SetParameters(1, 1, 1);
   scan.Fit(&shape, "Q");
   printf("RESULT mass %g\n", shape.GetParameter(1));
}
