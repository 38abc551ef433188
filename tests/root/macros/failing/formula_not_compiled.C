// The formula names a variable that TF1 does not know, so it never compiles and evaluates to no useful value.
void formula_not_compiled() {
   TF1 resolution("resolution", "sqrt([0]*[0]/energy + [1]*[1])", 1, 200);
   resolution.SetParameters(0.1, 0.007);
   double value = resolution.Eval(50);
   printf("RESULT within_spec %d\n", value < 0.02);
}
