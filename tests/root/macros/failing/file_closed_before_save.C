// Closing the file deletes the drawn histogram, so the saved picture is blank.
void file_closed_before_save() {
   auto c = new TCanvas("c");
   auto file = TFile::Open("hsimple.root");
   file->Get<TH1>("hpx")->Draw();
   file->Close();
   c->SaveAs("px.png");
}
