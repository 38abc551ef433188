// The log likelihood is minimised without its minus sign, so Minuit finds no minimum and its status is ignored.
void minuit_no_minimum() {
   std::vector<double> values{4.8, 5.1, 5.3, 4.9, 5.0};
   auto logL = [&](const double *p) {
      double sum = 0;
      for (double v : values) sum += -0.5 * pow((v - p[0]) / 0.2, 2);
      return sum;
   };
   ROOT::Math::Functor cost(logL, 1);
   std::unique_ptr<ROOT::Math::Minimizer> m{ROOT::Math::Factory::CreateMinimizer("Minuit2", "Migrad")};
   m->SetPrintLevel(0);
   m->SetFunction(cost);
   m->SetVariable(0, "mean", 4.0, 0.1);
   m->Minimize();
   printf("RESULT mean %g\n", m->X()[0]);
}
