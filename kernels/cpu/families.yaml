# What the CPU's families share. `operand` is the type that a kernel's tile multiplies.
format_version: 1
traits:
  cpu:
    arch: cpu
    naming: [dtype, isa, cache, registers]
    nesting: [dtype, isa, registers, cache]
    axes:
      isa: {words: instruction_sets, noun: instruction set}
    values:
      offered: instruction_sets[isa]['operands']
      lanes: instruction_sets[isa]['vectors'][1]
      operand: offered[0]
      operands: ('fp32',)
      cache: ()
    rules:
      operands:
        says: the instruction set multiplies a type that the family takes
        holds: operand in offered and operand in operands

  # Needs an axis `cache`, whose last side but one lies across the vectors.
  register_tile:
    axes:
      registers: {key: register_tiles, sides: MxN}
    values:
      rows: registers[0]
      columns: registers[1]
      tile_lanes: lanes
      vectors: columns // tile_lanes
      # The accumulators, one operand held in full, and one register for the other.
      registers_used: rows * vectors + min(rows, vectors) + 1
    rules:
      lanes:
        says: the register tile's columns fill whole vectors
        holds: columns % tile_lanes == 0
      registers:
        says: "accumulators and operands fit the vector registers: 32 on avx512 and neon, else 16"
        holds: registers_used <= instruction_sets[isa]['vectors'][2]
        needs: registers_used
        unit: registers
      divides:
        says: the cache tile's N (for attention, its queries) is a multiple of the register columns
        holds: cache[-2] % columns == 0

  panel_tile:
    uses: register_tile
    generate: {tile: Panel, tile_source: templates/panel.j2}

  # Needs a value `scratch_floats`.
  scratch:
    rules:
      scratch:
        says: a thread's packed blocks fit its scratch
        needs: 4 * scratch_floats
        capacity: 64 * 1024 * 1024
