<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" gp_index="1" os_index="0" cpuset="0x000000ff" complete_cpuset="0x000000ff" nodeset="0x00000007" complete_nodeset="0x00000007" allowed_cpuset="0x0000007f" allowed_nodeset="0x00000007">
    <info name="HostName" value="n1" />
    <object type="Package" gp_index="2" os_index="0" cpuset="0x00000033" complete_cpuset="0x00000033" nodeset="0x00000005" complete_nodeset="0x00000005">
      <info name="CPUModel" value="Test CPU" />
      <object type="L3Cache" gp_index="3" cpuset="0x00000033" complete_cpuset="0x00000033" nodeset="0x00000005" complete_nodeset="0x00000005" depth="3">
        <object type="Core" gp_index="4" cpuset="0x00000011" complete_cpuset="0x00000011" nodeset="0x00000005" complete_nodeset="0x00000005">
          <object type="PU" gp_index="5" os_index="0" cpuset="0x00000001" complete_cpuset="0x00000001" nodeset="0x00000005" complete_nodeset="0x00000005" />
          <object type="PU" gp_index="6" os_index="4" cpuset="0x00000010" complete_cpuset="0x00000010" nodeset="0x00000005" complete_nodeset="0x00000005" />
        </object>
        <object type="Core" gp_index="7" cpuset="0x00000022" complete_cpuset="0x00000022" nodeset="0x00000005" complete_nodeset="0x00000005">
          <object type="PU" gp_index="8" os_index="1" cpuset="0x00000002" complete_cpuset="0x00000002" nodeset="0x00000005" complete_nodeset="0x00000005" />
          <object type="PU" gp_index="9" os_index="5" cpuset="0x00000020" complete_cpuset="0x00000020" nodeset="0x00000005" complete_nodeset="0x00000005" />
        </object>
      </object>
      <object type="NUMANode" gp_index="18" os_index="0" cpuset="0x00000033" complete_cpuset="0x00000033" nodeset="0x00000001" complete_nodeset="0x00000001" local_memory="8589934592" />
      <object type="NUMANode" gp_index="20" os_index="2" cpuset="0x00000033" complete_cpuset="0x00000033" nodeset="0x00000004" complete_nodeset="0x00000004" subtype="GPUMemory" local_memory="4294967296" />
      <object type="Bridge" gp_index="21" bridge_type="0-1" depth="0" bridge_pci="0000:[10-14]">
        <object type="Bridge" gp_index="22" bridge_type="1-1" depth="1" pci_busid="0000:10:01.0" pci_type="0604 [0000:0000] [0000:0000] 00" bridge_pci="0000:[11-14]">
          <object type="Bridge" gp_index="23" bridge_type="1-1" depth="2" pci_busid="0000:11:00.0" pci_type="0604 [0000:0000] [0000:0000] 00" bridge_pci="0000:[12-14]">
            <object type="Bridge" gp_index="24" bridge_type="1-1" depth="3" pci_busid="0000:12:00.0" pci_type="0604 [0000:0000] [0000:0000] 00" bridge_pci="0000:[13-13]">
              <object type="PCIDev" gp_index="25" pci_busid="0000:13:00.0" pci_type="0302 [10de:20b0] [0000:0000] 00" pci_link_speed="31.500000">
                <info name="PCIDevice" value="A100" />
                <object type="OSDev" gp_index="26" name="nvml0" osdev_type="1" subtype="NVML">
                  <info name="Backend" value="NVML" />
                  <info name="GPUModel" value="A100" />
                  <info name="NVIDIAUUID" value="GPU-1" />
                </object>
              </object>
            </object>
            <object type="Bridge" gp_index="53" bridge_type="1-1" depth="3" pci_busid="0000:12:01.0" pci_type="0604 [0000:0000] [0000:0000] 00" bridge_pci="0000:[14-14]">
              <object type="PCIDev" gp_index="54" pci_busid="0000:14:00.0" pci_type="0207 [15b3:101b] [0000:0000] 00" pci_link_speed="31.500000">
                <info name="LocusName" value="mlx5_0" />
                <info name="LocusKind" value="infiniband" />
                <info name="LocusPorts" value="1:up:200: 2:down::" />
                <object type="OSDev" gp_index="55" name="ib0" osdev_type="2" />
                <object type="OSDev" gp_index="56" name="mlx5_0" osdev_type="3">
                  <info name="NodeGUID" value="0c42:a103:0000:0001" />
                  <info name="SysImageGUID" value="0c42:a103:0000:0000" />
                  <info name="Port1State" value="4" />
                  <info name="Port2State" value="1" />
                </object>
              </object>
            </object>
          </object>
        </object>
      </object>
    </object>
    <object type="Package" gp_index="10" os_index="1" cpuset="0x000000cc" complete_cpuset="0x000000cc" nodeset="0x00000002" complete_nodeset="0x00000002">
      <info name="CPUModel" value="Test CPU" />
      <object type="L3Cache" gp_index="11" cpuset="0x000000cc" complete_cpuset="0x000000cc" nodeset="0x00000002" complete_nodeset="0x00000002" depth="3">
        <object type="Core" gp_index="12" cpuset="0x00000044" complete_cpuset="0x00000044" nodeset="0x00000002" complete_nodeset="0x00000002">
          <object type="PU" gp_index="13" os_index="2" cpuset="0x00000004" complete_cpuset="0x00000004" nodeset="0x00000002" complete_nodeset="0x00000002" />
          <object type="PU" gp_index="14" os_index="6" cpuset="0x00000040" complete_cpuset="0x00000040" nodeset="0x00000002" complete_nodeset="0x00000002" />
        </object>
        <object type="Core" gp_index="15" cpuset="0x00000088" complete_cpuset="0x00000088" nodeset="0x00000002" complete_nodeset="0x00000002">
          <object type="PU" gp_index="16" os_index="3" cpuset="0x00000008" complete_cpuset="0x00000008" nodeset="0x00000002" complete_nodeset="0x00000002" />
          <object type="PU" gp_index="17" os_index="7" cpuset="0x00000080" complete_cpuset="0x00000080" nodeset="0x00000002" complete_nodeset="0x00000002" />
        </object>
      </object>
      <object type="NUMANode" gp_index="19" os_index="1" cpuset="0x000000cc" complete_cpuset="0x000000cc" nodeset="0x00000002" complete_nodeset="0x00000002" local_memory="8589934592" />
      <object type="Bridge" gp_index="27" bridge_type="0-1" depth="0" bridge_pci="0000:[20-24]">
        <object type="Bridge" gp_index="28" bridge_type="1-1" depth="1" pci_busid="0000:20:01.0" pci_type="0604 [0000:0000] [0000:0000] 00" bridge_pci="0000:[21-24]">
          <object type="Bridge" gp_index="29" bridge_type="1-1" depth="2" pci_busid="0000:21:00.0" pci_type="0604 [0000:0000] [0000:0000] 00" bridge_pci="0000:[22-24]">
            <object type="Bridge" gp_index="30" bridge_type="1-1" depth="3" pci_busid="0000:22:00.0" pci_type="0604 [0000:0000] [0000:0000] 00" bridge_pci="0000:[23-23]">
              <object type="PCIDev" gp_index="31" pci_busid="0000:23:00.0" pci_type="0302 [10de:20b0] [0000:0000] 00" pci_link_speed="31.500000">
                <info name="PCIDevice" value="A100" />
                <object type="OSDev" gp_index="32" name="nvml1" osdev_type="1" subtype="NVML">
                  <info name="Backend" value="NVML" />
                  <info name="GPUModel" value="A100" />
                  <info name="NVIDIAUUID" value="GPU-2" />
                  <info name="LocusCPUs" value="2,6" />
                  <info name="LocusMemoryNodes" value="0-1" />
                  <info name="LocusNICs" value="mlx5_0" />
                </object>
              </object>
            </object>
            <object type="Bridge" gp_index="57" bridge_type="1-1" depth="3" pci_busid="0000:22:01.0" pci_type="0604 [0000:0000] [0000:0000] 00" bridge_pci="0000:[24-24]">
              <object type="PCIDev" gp_index="58" pci_busid="0000:24:00.1" pci_type="0200 [15b3:101c] [0000:0000] 00" pci_link_speed="31.500000">
                <info name="LocusName" value="mlx5_1" />
                <info name="LocusKind" value="roce" />
                <info name="LocusPorts" value="1:up:100:ethernet" />
                <info name="LocusPhysicalFunction" value="0000:24:00.0" />
                <info name="LocusMasters" value="bond0" />
                <object type="OSDev" gp_index="59" name="eth0" osdev_type="2">
                  <info name="Address" value="02:00:00:00:00:01" />
                </object>
                <object type="OSDev" gp_index="60" name="mlx5_1" osdev_type="3">
                  <info name="Port1State" value="4" />
                </object>
              </object>
            </object>
          </object>
        </object>
      </object>
      <object type="Bridge" gp_index="33" bridge_type="0-1" depth="0" bridge_pci="0000:[30-34]">
        <object type="Bridge" gp_index="34" bridge_type="1-1" depth="1" pci_busid="0000:30:01.0" pci_type="0604 [0000:0000] [0000:0000] 00" bridge_pci="0000:[31-34]">
          <object type="Bridge" gp_index="35" bridge_type="1-1" depth="2" pci_busid="0000:31:00.0" pci_type="0604 [0000:0000] [0000:0000] 00" bridge_pci="0000:[32-34]">
            <object type="Bridge" gp_index="36" bridge_type="1-1" depth="3" pci_busid="0000:32:00.0" pci_type="0604 [0000:0000] [0000:0000] 00" bridge_pci="0000:[33-33]">
              <object type="PCIDev" gp_index="37" pci_busid="0000:33:00.0" pci_type="0302 [10de:20b0] [0000:0000] 00" pci_link_speed="31.500000">
                <info name="PCIDevice" value="A100" />
                <object type="OSDev" gp_index="38" name="nvml2" osdev_type="1" subtype="NVML">
                  <info name="Backend" value="NVML" />
                  <info name="GPUModel" value="A100" />
                  <info name="NVIDIAUUID" value="MIG-3" />
                  <info name="LocusUnusable" value="it fell off the bus" />
                </object>
              </object>
            </object>
            <object type="Bridge" gp_index="61" bridge_type="1-1" depth="3" pci_busid="0000:32:01.0" pci_type="0604 [0000:0000] [0000:0000] 00" bridge_pci="0000:[34-34]">
              <object type="PCIDev" gp_index="62" pci_busid="0000:34:00.0" pci_type="0200 [17db:0501] [0000:0000] 00" pci_link_speed="31.500000">
                <info name="LocusName" value="cxi0" />
                <info name="LocusKind" value="slingshot" />
                <info name="LocusPorts" value="-" />
                <info name="LocusUnusable" value="storage only" />
                <object type="OSDev" gp_index="63" name="hsn0" osdev_type="2" />
                <object type="OSDev" gp_index="64" name="cxi0" osdev_type="2" />
              </object>
            </object>
          </object>
        </object>
      </object>
      <object type="Bridge" gp_index="39" bridge_type="0-1" depth="0" bridge_pci="0000:[40-43]">
        <object type="Bridge" gp_index="40" bridge_type="1-1" depth="1" pci_busid="0000:40:01.0" pci_type="0604 [0000:0000] [0000:0000] 00" bridge_pci="0000:[41-43]">
          <object type="Bridge" gp_index="41" bridge_type="1-1" depth="2" pci_busid="0000:41:00.0" pci_type="0604 [0000:0000] [0000:0000] 00" bridge_pci="0000:[42-43]">
            <object type="Bridge" gp_index="42" bridge_type="1-1" depth="3" pci_busid="0000:42:00.0" pci_type="0604 [0000:0000] [0000:0000] 00" bridge_pci="0000:[43-43]">
              <object type="PCIDev" gp_index="43" pci_busid="0000:43:00.0" pci_type="0380 [1002:74a1] [0000:0000] 00" pci_link_speed="31.500000">
                <info name="PCIDevice" value="MI300X" />
                <object type="OSDev" gp_index="44" name="rsmi0" osdev_type="1" subtype="RSMI">
                  <info name="Backend" value="RSMI" />
                  <info name="GPUModel" value="MI300X" />
                  <info name="AMDUUID" value="4" />
                  <info name="LocusUnusable" value="spare" />
                </object>
              </object>
            </object>
          </object>
        </object>
      </object>
      <object type="Bridge" gp_index="45" bridge_type="0-1" depth="0" bridge_pci="0000:[50-53]">
        <object type="Bridge" gp_index="46" bridge_type="1-1" depth="1" pci_busid="0000:50:01.0" pci_type="0604 [0000:0000] [0000:0000] 00" bridge_pci="0000:[51-53]">
          <object type="Bridge" gp_index="47" bridge_type="1-1" depth="2" pci_busid="0000:51:00.0" pci_type="0604 [0000:0000] [0000:0000] 00" bridge_pci="0000:[52-53]">
            <object type="Bridge" gp_index="48" bridge_type="1-1" depth="3" pci_busid="0000:52:00.0" pci_type="0604 [0000:0000] [0000:0000] 00" bridge_pci="0000:[53-53]">
              <object type="PCIDev" gp_index="49" pci_busid="0000:53:00.0" pci_type="0380 [8086:0bd5] [0000:0000] 00" pci_link_speed="31.500000">
                <info name="PCIDevice" value="Max 1550" />
                <object type="OSDev" gp_index="50" name="ze0" osdev_type="5" subtype="LevelZero">
                  <info name="Backend" value="LevelZero" />
                  <info name="LevelZeroModel" value="Max 1550" />
                  <info name="LocusUnusable" value="spare" />
                  <object type="OSDev" gp_index="51" name="ze0.0" osdev_type="5" />
                  <object type="OSDev" gp_index="52" name="ze0.1" osdev_type="5" />
                </object>
              </object>
            </object>
          </object>
        </object>
      </object>
    </object>
    <object type="PCIDev" gp_index="65" pci_busid="fffe:00:00.0" pci_type="0680 [10de:0000] [0000:0000] 00" subtype="NVSwitch" />
  </object>
  <distances2 nbobjs="3" kind="5" name="NUMALatency" type="NUMANode" indexing="os">
    <indexes length="6">0 1 2 </indexes>
    <u64values length="9">10 21 80 </u64values>
    <u64values length="9">21 10 90 </u64values>
    <u64values length="9">80 90 10 </u64values>
  </distances2>
  <distances2hetero nbobjs="3" kind="25" name="NVLinkBandwidth">
    <indexes length="28">OSDev:26 OSDev:32 PCIDev:65 </indexes>
    <u64values length="22">1000000 100000 150000 </u64values>
    <u64values length="17">100000 1000000 0 </u64values>
    <u64values length="17">150000 0 1000000 </u64values>
  </distances2hetero>
  <distances2hetero nbobjs="2" kind="25" name="XGMIBandwidth">
    <indexes length="20">OSDev:44 Package:10 </indexes>
    <u64values length="14">1000000 25000 </u64values>
    <u64values length="14">25000 1000000 </u64values>
  </distances2hetero>
</topology>
