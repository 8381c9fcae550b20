appId: dev.junior.app
productName: Junior
copyright: Copyright © 2026 The Junior maintainers
directories:
  buildResources: resources/icons
files:
  - out/**
  - resources/**
  - package.json
  - "!node_modules/{electron,@electron}{,/**}"
# The engine starts ripgrep, the sandbox's helpers and native addons, which must be real files. It lies outside the
# archive with all that it reads, so none of its paths leads inside.
asarUnpack:
  - out/{engine,renderer}/**
  - resources/**
  - node_modules/**
  - package.json
# The addons are Node-API, and need no build for Electron.
npmRebuild: false
electronFuses:
  runAsNode: false
  enableCookieEncryption: true
  enableNodeOptionsEnvironmentVariable: false
  enableNodeCliInspectArguments: false
  enableEmbeddedAsarIntegrityValidation: true
  onlyLoadAppFromAsar: true
  grantFileProtocolExtraPrivileges: false
  resetAdHocDarwinSignature: true
linux:
  target: [AppImage, deb]
  category: Development
  maintainer: The Junior maintainers
deb:
  recommends: [git, bubblewrap, socat]
mac:
  target: dmg
  category: public.app-category.developer-tools
win:
  target: nsis
nsis:
  oneClick: false
  allowToChangeInstallationDirectory: true
