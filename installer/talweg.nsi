; The Windows installer. It writes only to the user's own folders and keys.
Unicode true
!if /FileExists "${NSISDIR}\Stubs\lzma_solid-amd64-unicode"
  Target amd64-unicode ; which a 64-bit Wine can run too
!endif
ManifestDPIAware true
RequestExecutionLevel user
SetCompressor /SOLID lzma
!include MUI2.nsh
!include LogicLib.nsh
!searchparse /file ..\engine\talweg\__init__.py `__version__ = "` VERSION `"`
!define CLASSES "Software\Classes"
!define LISTING "Software\Microsoft\Windows\CurrentVersion\Uninstall\Talweg"
!define WINDOW "$INSTDIR\talweg-window.exe"
!define UNINSTALLER "$INSTDIR\uninstall-talweg.exe"

Name Talweg
BrandingText "Talweg ${VERSION}"
OutFile "..\dist\Talweg-${VERSION}-setup.exe"
InstallDir "$LOCALAPPDATA\Programs\Talweg"

!define MUI_ICON ..\build\talweg.ico
!define MUI_UNICON ..\build\talweg.ico
!define MUI_FINISHPAGE_RUN "${WINDOW}"
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; A program that runs cannot be opened for writing.
!macro RequireClosed PROGRAM
  ${If} ${FileExists} "${PROGRAM}"
    ClearErrors
    FileOpen $0 "${PROGRAM}" a
    ${If} ${Errors}
      MessageBox MB_ICONEXCLAMATION "Talweg is running. Close it, and try again." /SD IDOK
      Abort
    ${EndIf}
    FileClose $0
  ${EndIf}
!macroend

!macro TellWindows
  System::Call "shell32::SHChangeNotify(i 0x08000000, i 0, p 0, p 0)"
  SendMessage ${HWND_BROADCAST} ${WM_SETTINGCHANGE} 0 "STR:Environment" /TIMEOUT=2000
!macroend

Section
  !insertmacro RequireClosed "${WINDOW}"
  !insertmacro RequireClosed "$INSTDIR\talweg.exe"
  ${If} ${FileExists} "${WINDOW}"
    RMDir /r "$INSTDIR\_internal"
  ${EndIf}
  SetOutPath "$INSTDIR"
  File /r ..\dist\Talweg\*
  WriteUninstaller "${UNINSTALLER}"
  SetOutPath "$DOCUMENTS" ; where the shortcut starts, so that no work is saved among these files
  CreateShortcut "$SMPROGRAMS\Talweg.lnk" "${WINDOW}"
  ExecWait '"${WINDOW}" --add-to-path'

  WriteRegStr HKCU "${CLASSES}\.talweg" "" Talweg.Network
  WriteRegStr HKCU "${CLASSES}\Talweg.Network" "" "Talweg network"
  WriteRegStr HKCU "${CLASSES}\Talweg.Network\DefaultIcon" "" "${WINDOW},0"
  WriteRegStr HKCU "${CLASSES}\Talweg.Network\shell\open\command" "" '"${WINDOW}" "%1"'
  WriteRegStr HKCU "${LISTING}" DisplayName Talweg
  WriteRegStr HKCU "${LISTING}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${LISTING}" DisplayIcon "${WINDOW}"
  WriteRegStr HKCU "${LISTING}" UninstallString '"${UNINSTALLER}"'
  WriteRegDWORD HKCU "${LISTING}" NoModify 1
  WriteRegDWORD HKCU "${LISTING}" NoRepair 1
  !insertmacro TellWindows
SectionEnd

Section Uninstall
  !insertmacro RequireClosed "${WINDOW}"
  !insertmacro RequireClosed "$INSTDIR\talweg.exe"
  ExecWait '"${WINDOW}" --remove-from-path'
  RMDir /r "$INSTDIR\_internal"
  Delete "${WINDOW}"
  Delete "$INSTDIR\talweg.exe"
  Delete "${UNINSTALLER}"
  RMDir "$INSTDIR" ; only if it is empty
  Delete "$SMPROGRAMS\Talweg.lnk"
  DeleteRegKey HKCU "${CLASSES}\.talweg"
  DeleteRegKey HKCU "${CLASSES}\Talweg.Network"
  DeleteRegKey HKCU "${LISTING}"
  !insertmacro TellWindows
SectionEnd
