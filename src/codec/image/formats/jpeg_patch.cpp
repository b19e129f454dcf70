// libjpeg compresses the packed MCUs with the source's parameters. An MCU's coefficients depend on its own
// pixels alone, so they can then be copied into place.
#include "codec/image/formats/jpeg_patch.h"

#include <algorithm>
#include <cstring>

#include "codec/image/convert.h"
#include "codec/image/exif.h"
#include "codec/image/formats/bare_jpeg.h"
#include "codec/image/formats/codecs.h"
#include "codec/image/formats/libjpeg.h"
#include "codec/image/reading.h"

namespace facemill::image {
namespace {

/// A decoder only multiplies by these steps, but an encoder divides by eight times each, in 16 bits.
bool has_usable_tables(JpegReader& source) {
  const auto is_usable = [](int step) { return step > 0 && step < 4096; };
  return std::all_of(
      source->comp_info, source->comp_info + source->num_components, [&](const auto& component) {
        const int slot = component.quant_tbl_no;
        const JQUANT_TBL* table = slot < NUM_QUANT_TBLS ? source->quant_tbl_ptrs[slot] : nullptr;
        return table != nullptr && std::all_of(table->quantval, table->quantval + DCTSIZE2, is_usable);
      });
}

/// Takes the source's size, tables and subsampling.
void imitate(JpegWriter& writer, JpegReader& source) {
  jpeg_copy_critical_parameters(source.get(), writer.get());
  // A lone component is coded block by block, whatever factors it declares.
  if (writer->num_components == 1)
    writer->comp_info[0].h_samp_factor = writer->comp_info[0].v_samp_factor = 1;
}

const HuffmanTables& standard_codes() {
  static const HuffmanTables codes = jpeg_coding(EncodeOptions{}.quality).tables.codes;
  return codes;
}

/// Cameras use the standard's Huffman codes, and such a file keeps them. Any other was probably made small,
/// so it gets codes that are fitted to it, which takes a second pass.
bool are_standard(std::span<const std::uint8_t> first_ac_counts) {
  return std::ranges::equal(first_ac_counts, standard_codes()[1].counts);
}

bool has_standard_codes(JpegReader& source) {
  const JHUFF_TBL* const codes = source->ac_huff_tbl_ptrs[0];
  return source->progressive_mode == FALSE && codes != nullptr &&
         are_standard(std::span(codes->bits).subspan(1));
}

Size mcu_size(JpegReader& source) {
  if (source->num_components == 1) return {DCTSIZE, DCTSIZE};
  return {source->max_h_samp_factor * DCTSIZE, source->max_v_samp_factor * DCTSIZE};
}

Bytes compress_like(JpegReader& source, const Pixels& pixels) {
  JpegWriter writer;
  imitate(writer, source);
  writer.expect(pixels);
  jpeg_start_compress(writer.get(), TRUE);
  writer.write_rows(pixels);
  return writer.finish();
}

JBLOCKROW block_row(JpegReader& reader, jvirt_barray_ptr blocks, int row) {
  return reader->mem->access_virt_barray(reinterpret_cast<j_common_ptr>(reader.get()), blocks, row, 1,
                                         TRUE)[0];
}

/// `pixels` are one row of MCUs.
void replace_mcus(JpegReader& source, jvirt_barray_ptr* blocks, std::span<const int> mcus, int columns,
                  const Pixels& pixels) {
  const Bytes packed_file = compress_like(source, pixels);
  JpegReader packed(packed_file);
  jvirt_barray_ptr* packed_blocks = jpeg_read_coefficients(packed.get());
  for (int component = 0; component < packed->num_components; ++component) {
    const Index across = packed->comp_info[component].h_samp_factor;
    const int down = packed->comp_info[component].v_samp_factor;
    const auto row_of = [&](JpegReader& file, jvirt_barray_ptr* all, int mcu, int in_a_row, int y) {
      return block_row(file, all[component], mcu / in_a_row * down + y) + mcu % in_a_row * across;
    };
    for (int i = 0; i < std::ssize(mcus); ++i) {
      for (int y = 0; y < down; ++y) {
        std::memcpy(row_of(source, blocks, mcus[i], columns, y),
                    row_of(packed, packed_blocks, i, McuGrid::packed_columns, y), across * sizeof(JBLOCK));
      }
    }
  }
}

Metadata as_stored(Metadata metadata, int orientation) {
  if (swaps_axes(orientation)) std::swap(metadata.dpi.x, metadata.dpi.y);
  return metadata;
}

}  // namespace

bool can_patch(ByteView source, const Info& info) {
  if (info.format != Format::jpeg) return false;
  JpegReader reader(source);
  return reader->num_components != 4 && has_usable_tables(reader);
}

McuGrid mcu_grid(ByteView source, const Info& info) {
  JpegReader reader(source);
  return {info.stored_size, mcu_size(reader), info.orientation};
}

Bytes patch_jpeg(ByteView source, const Info& info, const JpegPatch& patch, Keep keep) {
  const Bytes closed = info.unclosed_length != 0 ? with_end_marker(source, info) : Bytes();
  JpegReader reader(closed.empty() ? source : ByteView(closed));
  const Metadata metadata = as_stored(kept(info.metadata, keep), info.orientation);
  const bool fits_codes = !has_standard_codes(reader);

  jvirt_barray_ptr* blocks = jpeg_read_coefficients(reader.get());
  if (!has_usable_tables(reader)) throw_damaged("the JPEG's tables change between its scans");
  const McuGrid grid{info.stored_size, mcu_size(reader)};
  // A row at a time stays in the cache.
  Pixels row = patch.packed.pixels;
  row.size.height = grid.mcu.height;
  for (std::span mcus = patch.mcus; !mcus.empty(); row.data = row.row(grid.mcu.height)) {
    const std::size_t count = std::min<std::size_t>(mcus.size(), McuGrid::packed_columns);
    replace_mcus(reader, blocks, mcus.first(count), grid.size().width,
                 converted({row}, info.pixel_format).pixels);
    mcus = mcus.subspan(count);
  }

  JpegWriter writer;
  imitate(writer, reader);
  writer->optimize_coding = fits_codes ? TRUE : FALSE;
  writer.set_density(metadata.dpi);
  jpeg_write_coefficients(writer.get(), blocks);
  writer.write_metadata(metadata, info.orientation);
  return writer.finish();
}

const HuffmanTables* codes_for_patch(const JpegScan& source) {
  return are_standard(source.tables.codes[1].counts) ? &standard_codes() : nullptr;
}

Bytes with_patched_scan(ByteView source, const Info& info, const CodedScan& scan, Keep keep) {
  JpegReader reader(source);
  const Metadata metadata = as_stored(kept(info.metadata, keep), info.orientation);
  JpegWriter writer;
  imitate(writer, reader);
  writer.set_density(metadata.dpi);
  return writer.write_around(scan, metadata, info.orientation);
}

}  // namespace facemill::image
