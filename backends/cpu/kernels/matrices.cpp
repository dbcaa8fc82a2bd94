// Joins the list of formats to this tier's templates.

#include "cpu/kernels/block_matrix.h"
#include "cpu/kernels/float_matrix.h"
#include "quant/format_list.h"

namespace surefoot::cpu {

static_assert(kRowPadding % kTileRows == 0);

size_t tile_rows() { return kTileRows; }

const MatrixKernels& kernels_for(Format format) {
  const MatrixKernels* kernels = nullptr;
  with_format(format, [&]<typename Description>(std::type_identity<Description>) {
    if constexpr (BlockFormat<Description>) {
      kernels = &BlockMatrix<Description>::kKernels;
    } else {
      kernels = &FloatMatrix<Description>::kKernels;
    }
  });
  return *kernels;
}

}  // namespace surefoot::cpu
