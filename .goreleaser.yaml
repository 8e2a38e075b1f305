# "make dist" runs this. Nothing is published.
version: 2
project_name: muster

before:
  hooks:
    - .ci/man-page bin/muster.1.gz

snapshot:
  version_template: "{{ .Env.VERSION }}"

builds:
  - &build
    id: muster
    main: ./cmd/muster
    binary: muster
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    # Go's own stamp gives --version the tag.
    flags: [-trimpath, -buildvcs=true]
    ldflags: ["-s -w -X main.commit={{ .Env.COMMIT }}"]
  - <<: *build
    id: muster-grid
    main: ./cmd/muster-grid
    binary: muster-grid

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    builds_info: &root {owner: root, group: root}
    files:
      - {src: LICENSE, info: *root}
      - {src: README.md, info: *root}
      - {src: docs/*, info: *root}
      - {src: bin/muster.1.gz, dst: man/muster.1.gz, info: *root}
      - {src: cmd/muster/internal/cli/shells/*, dst: completions, strip_parent: true, info: *root}
      - {src: cmd/muster/systemd/muster.service, dst: systemd, strip_parent: true, info: *root}

nfpms:
  - formats: [deb]
    section: devel
    maintainer: The muster authors
    license: MIT
    description: |-
      dashboard and runtime for a fleet of coding agents
      muster runs coding agents in the background, and gives you one screen
      to watch and direct them.
    recommends: [git, ca-certificates]
    contents:
      - {src: bin/muster.1.gz, dst: /usr/share/man/man1/muster.1.gz}
      - {src: cmd/muster/internal/cli/shells/muster.bash, dst: /usr/share/bash-completion/completions/muster}
      - {src: cmd/muster/internal/cli/shells/muster.zsh, dst: /usr/share/zsh/vendor-completions/_muster}
      - {src: cmd/muster/internal/cli/shells/muster.fish, dst: /usr/share/fish/vendor_completions.d/muster.fish}
      - {src: cmd/muster/systemd/muster.service, dst: /usr/lib/systemd/user/muster.service}
      - {src: LICENSE, dst: /usr/share/doc/muster/copyright}
      - {src: README.md, dst: /usr/share/doc/muster/README.md}
      - {src: docs/*, dst: /usr/share/doc/muster/docs/}

checksum:
  name_template: checksums.txt

release:
  disable: true
