# `make release` runs this. Go stamps the version from the tag.
version: 2
project_name: berth

before:
  hooks:
    - make manual licences
    # Every build carries the Macs' guests too, for SSH hosts.
    - make backends/built/darwin-amd64 backends/built/darwin-arm64

builds:
  - main: ./cmd/berth
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    tags: [guests]
    mod_timestamp: "{{ .CommitTimestamp }}"
    hooks:
      pre: make internal/program/built/{{ .Os }}-{{ .Arch }}

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - CONTRIBUTING.md
      - docs
      - examples/*.yaml
      - examples/library/main.go
      - deploy/apparmor
      - deploy/kubernetes
      - { src: bin/share/*, dst: share, strip_parent: true }

nfpms:
  - formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    description: |-
      Lets a model work on a git repository in a sandbox
      Each session has its own copy of the files, and its work comes back as a branch.
    homepage: https://github.com/berth/berth
    maintainer: Berth maintainers <maintainers@users.noreply.berth.example>
    license: MIT
    section: devel
    dependencies: ["git (>= 1:2.39)"]
    recommends: [bubblewrap, ca-certificates]
    scripts: { postinstall: deploy/debian/postinst, postremove: deploy/debian/postrm }
    deb:
      triggers: { interest_noawait: [/etc/apparmor.d/abi] }
    contents:
      - { src: deploy/apparmor/berth, dst: /usr/share/berth/apparmor/berth, file_info: { mode: 0644 } }
      - { src: bin/share/berth.1.gz, dst: /usr/share/man/man1/berth.1.gz }
      - { src: bin/share/berth.bash, dst: /usr/share/bash-completion/completions/berth }
      - { src: bin/share/berth.zsh, dst: /usr/share/zsh/vendor-completions/_berth }
      - { src: bin/share/berth.fish, dst: /usr/share/fish/vendor_completions.d/berth.fish }
      - { src: LICENSE, dst: /usr/share/doc/berth/copyright }
      - { src: LICENSE, dst: /usr/share/doc/berth/LICENSE }
      - { src: bin/share/licences.txt, dst: /usr/share/doc/berth/licences.txt }
      - { src: CONTRIBUTING.md, dst: /usr/share/doc/berth/CONTRIBUTING.md }
      - { src: CHANGELOG.md, dst: /usr/share/doc/berth/CHANGELOG.md }
      - { src: README.md, dst: /usr/share/doc/berth/README.md }
      - { src: docs, dst: /usr/share/doc/berth/docs, type: tree }
      - { src: examples/*.yaml, dst: /usr/share/doc/berth/examples/ }
      - { src: examples/library/main.go, dst: /usr/share/doc/berth/examples/library/main.go }
      - { src: deploy/apparmor/berth, dst: /usr/share/doc/berth/deploy/apparmor/berth }
      - { src: deploy/kubernetes/*, dst: /usr/share/doc/berth/deploy/kubernetes/ }

release:
  github: { owner: berth, name: berth }
