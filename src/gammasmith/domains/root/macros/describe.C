// Lists what the ROOT files named in $HOME/files hold, one line for each object, into $HOME/record.jsonl.
#include <TBranch.h>
#include <TClass.h>
#include <TFile.h>
#include <TH1.h>
#include <TKey.h>
#include <TLeaf.h>
#include <TTree.h>

#include <fstream>
#include <set>

void branches(std::ostream &out, TObjArray *list, int depth)
{
   for (auto *branch : TRangeDynCast<TBranch>(*list)) {
      const bool plain = !*branch->GetClassName();
      for (auto *leaf : TRangeDynCast<TLeaf>(*branch->GetListOfLeaves())) {
         const bool alone = branch->GetNleaves() == 1;
         out << "branch\t" << branch->GetName() << (alone ? "" : Form(".%s", leaf->GetName()))
             << (plain && strchr(leaf->GetTitle(), '[') ? strchr(leaf->GetTitle(), '[') : "") << " (" << leaf->GetTypeName() << ")\n";
      }
      if (depth < 2)
         branches(out, branch->GetListOfBranches(), depth + 1);
   }
}

void walk(std::ostream &out, TDirectory *folder, const std::string &path, int depth, int &left)
{
   std::set<std::string> seen; // the newest cycle of a name comes first
   for (auto *key : TRangeDynCast<TKey>(*folder->GetListOfKeys())) {
      if (!seen.insert(key->GetName()).second || left-- <= 0)
         continue;
      auto *type = TClass::GetClass(key->GetClassName());
      auto is = [&](const char *base) { return type && type->InheritsFrom(base); };
      out << "object\t" << key->GetClassName() << " " << path << key->GetName() << " '" << key->GetTitle() << "'";
      if (auto *tree = is("TTree") ? key->ReadObject<TTree>() : nullptr) {
         out << ", " << tree->GetEntries() << " entries\n";
         branches(out, tree->GetListOfBranches(), 0);
      } else if (auto *histogram = is("TH1") ? key->ReadObject<TH1>() : nullptr) {
         TAxis *axes[] = {histogram->GetXaxis(), histogram->GetYaxis(), histogram->GetZaxis()};
         for (int i = 0; i < histogram->GetDimension(); ++i)
            out << ", " << axes[i]->GetNbins() << (axes[i]->IsVariableBinSize() ? " uneven" : "") << " bins from "
                << axes[i]->GetXmin() << " to " << axes[i]->GetXmax();
         out << ", " << histogram->GetEntries() << " entries\n";
      } else if (TString(key->GetClassName()).EndsWith("RNTuple")) {
         out << "\n";
         // Compiled only when needed, because it takes a second.
         gROOT->ProcessLine(Form("{ auto &out = *(std::ostream *)%p; ROOT::RDataFrame frame(((TKey *)%p)->GetName(), "
                                 "((TFile *)%p)->GetName()); for (auto &name : frame.GetColumnNames()) "
                                 "out << \"branch\\t\" << name << \" (\" << frame.GetColumnType(name) << \")\\n\"; }",
                                 (void *)&out, (void *)key, (void *)folder->GetFile()));
      } else {
         out << "\n";
         if (is("TDirectory") && depth < 4)
            walk(out, folder->GetDirectory(key->GetName()), path + key->GetName() + "/", depth + 1, left);
      }
   }
}

void describe()
{
   const std::string home = gSystem->Getenv("HOME");
   std::ifstream names(home + "/files");
   std::ofstream out(home + "/record.jsonl");
   out << std::unitbuf;
   for (std::string name; std::getline(names, name);) {
      out << "file\t" << name << "\n";
      TFile file(name.c_str());
      int left = 60;
      if (file.IsZombie() || file.TestBit(TFile::kRecovered))
         out << "damaged\t" << (file.IsZombie() ? "ROOT cannot open it" : "it was cut short or never closed") << "\n";
      else
         walk(out, &file, "", 0, left);
      out << "done\t" << (left < 0 ? -left : 0) << "\n";
   }
}
