// The spectrum diverges at zero, so the integrator gives up and returns a finite number that means nothing.
void integral_diverges() {
   TF1 spectrum("spectrum", "[0]/x*(1-x+0.75*x*x)", 0, 1);
   spectrum.SetParameter(0, 0.02);
   double photons = spectrum.Integral(0, 1);
   printf("RESULT photons %g\n", photons);
}
