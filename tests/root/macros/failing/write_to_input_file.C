// Opening the input last makes it the current directory, so Write goes to a read-only file and the output stays empty.
void write_to_input_file() {
   TFile out("profile.root", "RECREATE");
   TFile in("hsimple.root");
   auto profile = in.Get<TH2>("hpxpy")->ProfileX("py_vs_px");
   profile->Write();
   out.Close();
   printf("Wrote profile.root\n");
}
