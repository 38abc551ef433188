// Fine: the macro returns the number of histograms it found, which ROOT passes on as a nonzero exit status.
int returns_a_count() {
   TFile file("hsimple.root");
   int found = 0;
   for (auto key : TRangeDynCast<TKey>(file.GetListOfKeys()))
      if (TClass::GetClass(key->GetClassName())->InheritsFrom(TH1::Class())) ++found;
   printf("RESULT histograms %d\n", found);
   return found;
}
