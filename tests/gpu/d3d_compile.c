// A Windows program that test_direct3d.py cross-builds and runs under Wine:
//
//   d3d_compile.exe d3dcompiler_47.dll FILE...
//
// Compiles each HLSL file as a compute shader. It writes the bytecode to FILE.dxbc if that succeeds, and the compiler's
// messages to FILE.log.

#define COBJMACROS
#include <windows.h>

#include <d3dcompiler.h>
#include <stdio.h>

static int save(const wchar_t* name, const wchar_t* suffix, ID3DBlob* blob) {
  if (!blob) return 1;
  wchar_t path[MAX_PATH];
  swprintf(path, MAX_PATH, L"%ls%ls", name, suffix);
  FILE* file = _wfopen(path, L"wb");
  const int saved = file && fwrite(ID3D10Blob_GetBufferPointer(blob), ID3D10Blob_GetBufferSize(blob), 1, file) == 1;
  ID3D10Blob_Release(blob);
  return saved && fclose(file) == 0;
}

int wmain(int argc, wchar_t** argv) {
  HMODULE compiler = argc > 1 ? LoadLibraryW(argv[1]) : NULL;
  __typeof__(&D3DCompileFromFile) compile = compiler ? (void*)GetProcAddress(compiler, "D3DCompileFromFile") : NULL;
  if (!compile) {
    fprintf(stderr, "cannot load the compiler: error %lu\n", GetLastError());
    return 1;
  }
  for (int i = 2; i < argc; ++i) {
    ID3DBlob* code = NULL;
    ID3DBlob* messages = NULL;
    compile(argv[i], NULL, NULL, "main", "cs_5_0", 0, 0, &code, &messages);
    if (!save(argv[i], L".dxbc", code) || !save(argv[i], L".log", messages)) {
      fprintf(stderr, "cannot write beside %ls\n", argv[i]);
      return 1;
    }
  }
  return 0;
}
