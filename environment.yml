name: thesislib
channels:
  - conda-forge
dependencies:
  - python>=3.11,<3.14
  - pip
  - make
  # The pins are those of `make`, so that both routes give the same numbers.
  - pip:
      - --constraint constraints.txt
      - --editable .[book,dask,test]
