// Fine: infinity is printed only as an integration bound, and the integral is finite.
void infinite_bounds() {
   TF1 density("density", "ROOT::Math::normal_pdf(x)", -10, 10);
   double low = 3, high = TMath::Infinity();
   double tail = density.Integral(low, high);
   printf("Integrating from %g to %g\n", low, high);
   printf("RESULT p_value %g\n", tail);
}
