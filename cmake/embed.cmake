# Writes OUTPUT, a C++ file that holds FILES, whose names are relative to ROOT.
set(entries "")
foreach(name IN LISTS FILES)
  file(READ ${ROOT}/${name} content)
  string(APPEND entries "    {\"${name}\", R\"embedded(${content})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"kernels/embedded.h\"

std::span<const gridloomd::EmbeddedFile> gridloomd::embedded_files() {
  static constexpr EmbeddedFile files[] = {
${entries}  };
  return files;
}
")
