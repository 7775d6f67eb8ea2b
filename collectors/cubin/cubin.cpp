#include "collectors/cubin/cubin.h"

#include <elf.h>

#include <algorithm>
#include <array>

#include "collectors/cubin/byte_reader.h"

namespace warptally::binary {
namespace {

constexpr uint32_t kCallGraph = SHT_LOPROC + 1;

class Elf {
 public:
  explicit Elf(std::string_view bytes) : bytes_(bytes), header_(ByteReader(bytes).fixed<Elf64_Ehdr>()) {
    if (!bytes.starts_with(ELFMAG) || header_.e_ident[EI_CLASS] != ELFCLASS64 ||
        header_.e_machine != EM_CUDA) {
      throw DamagedCubin("not a 64-bit cubin");
    }
    ByteReader table(bytes, header_.e_shoff);
    for (int i = 0; i < header_.e_shnum; ++i) sections_.push_back(table.fixed<Elf64_Shdr>());
  }

  // Version 8 of the format, which came with Blackwell, moved it up a byte.
  uint32_t architecture() const {
    return header_.e_flags >> (header_.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0) & 0xff;
  }

  const std::vector<Elf64_Shdr>& sections() const { return sections_; }

  const Elf64_Shdr& section(uint64_t index) const {
    if (index >= sections_.size()) throw DamagedCubin("no such section");
    return sections_[index];
  }

  std::string_view content(const Elf64_Shdr& section) const {
    return ByteReader(bytes_, section.sh_offset).take(section.sh_size);
  }

  std::string_view text(uint64_t string_table, uint64_t offset) const {
    return ByteReader(content(section(string_table)), offset).text();
  }

  std::string_view name(const Elf64_Shdr& section) const { return text(header_.e_shstrndx, section.sh_name); }

 private:
  std::string_view bytes_;
  Elf64_Ehdr header_;
  std::vector<Elf64_Shdr> sections_;
};

bool is_defined(const Elf64_Sym& symbol) {
  return symbol.st_shndx != SHN_UNDEF && symbol.st_shndx < SHN_LORESERVE;
}

void read_functions(const Elf& elf, const Elf64_Shdr& symbols, Cubin& cubin) {
  for (ByteReader table(elf.content(symbols)); !table.done();) {
    const auto symbol = table.fixed<Elf64_Sym>();
    constexpr uint8_t kManaged = 0x04, kEntryPoint = 0x10;
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC)
      cubin.has_managed_data |= (symbol.st_other & kManaged) != 0;
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || !is_defined(symbol)) continue;
    cubin.functions.push_back(
        {elf.text(symbols.sh_link, symbol.st_name),
         {symbol.st_shndx, symbol.st_value},
         symbol.st_size,
         (symbol.st_other & kEntryPoint) != 0,
         ByteReader(elf.content(elf.section(symbol.st_shndx)), symbol.st_value).take(symbol.st_size)});
  }
}

void read_addresses(const Elf& elf, const Elf64_Shdr& relocations, Cubin& cubin) {
  const auto symbols = elf.content(elf.section(relocations.sh_link));
  for (ByteReader table(elf.content(relocations)); !table.done();) {
    const auto entry = table.fixed<Elf64_Rel>();
    ByteReader place(cubin.debug_line, entry.r_offset);
    const char* position = place.position();
    const auto addend = (relocations.sh_type == SHT_RELA ? table : place).fixed<uint64_t>();
    const auto symbol = ByteReader(symbols, ELF64_R_SYM(entry.r_info) * sizeof(Elf64_Sym)).fixed<Elf64_Sym>();
    if (is_defined(symbol)) cubin.addresses[position] = {symbol.st_shndx, symbol.st_value + addend};
  }
}

void read_references(const Elf& elf, const Elf64_Shdr& relocations, Cubin& cubin) {
  const Elf64_Shdr& symbols = elf.section(relocations.sh_link);
  for (ByteReader table(elf.content(relocations)); !table.done();) {
    const auto entry = table.fixed<Elf64_Rel>();
    if (relocations.sh_type == SHT_RELA) table.fixed<uint64_t>();
    const auto symbol =
        ByteReader(elf.content(symbols), ELF64_R_SYM(entry.r_info) * sizeof(Elf64_Sym)).fixed<Elf64_Sym>();
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == relocations.sh_info) continue;
    cubin.references.push_back(
        {{relocations.sh_info, entry.r_offset}, symbol.st_shndx, elf.text(symbols.sh_link, symbol.st_name)});
  }
}

// Pairs of symbols, caller first. A negative second entry starts another list.
void read_call_graph(const Elf& elf, const Elf64_Shdr& graph, Cubin& cubin) {
  const Elf64_Shdr& symbols = elf.section(graph.sh_link);
  const auto symbol = [&](uint64_t index) {
    return ByteReader(elf.content(symbols), index * sizeof(Elf64_Sym)).fixed<Elf64_Sym>();
  };
  for (ByteReader table(elf.content(graph)); !table.done();) {
    const auto [caller, callee] = table.fixed<std::array<int32_t, 2>>();
    if (callee < -1) return;
    if (callee <= 0) continue;
    const std::string_view name = elf.text(symbols.sh_link, symbol(callee).st_name);
    if (name == "vprintf") cubin.printing.push_back(symbol(caller).st_shndx);
    if (name.ends_with("malloc") || name == "free") cubin.allocating.push_back(symbol(caller).st_shndx);
  }
}

bool relocates(const Elf64_Shdr& section) {
  return section.sh_type == SHT_REL || section.sh_type == SHT_RELA;
}

}  // namespace

Cubin::Cubin(std::string_view bytes) {
  const Elf elf(bytes);
  const auto& sections = elf.sections();
  architecture = elf.architecture();
  for (const auto& section : sections) {
    if (section.sh_type == SHT_SYMTAB) read_functions(elf, section, *this);
    if (section.sh_type == kCallGraph) read_call_graph(elf, section, *this);
    if (relocates(section) && (elf.section(section.sh_info).sh_flags & SHF_EXECINSTR) != 0)
      read_references(elf, section, *this);
  }
  const auto found = std::ranges::find(sections, ".debug_line", [&](auto& each) { return elf.name(each); });
  if (found == sections.end()) return;
  debug_line = elf.content(*found);
  is_debug_build = std::ranges::any_of(
      sections, [&](const Elf64_Shdr& each) { return elf.name(each) == ".nv_debug_info_reg_sass"; });

  for (const auto& section : sections) {
    if (relocates(section) && section.sh_info == found - sections.begin())
      read_addresses(elf, section, *this);
  }
}

}  // namespace warptally::binary
